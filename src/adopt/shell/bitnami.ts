/** Libraries in Bitnami's images. Sourcing one only defines functions. */
export const BITNAMI_LIBRARY = /^\/opt\/bitnami\/scripts\/lib\w+\.sh$/;

/** What the functions that charts wait with come down to. Calling any other keeps the container. */
export const BITNAMI_FUNCTIONS: Readonly<Record<string, string>> = {
  log: ":",
  debug: ":",
  info: ":",
  warn: ":",
  error: ":",
  debug_execute: '"$@" >/dev/null',
  retry_while: 'for _try in $(seq "${2:-12}"); do $1 && return 0; sleep 1; done; return 1',
  postgresql_remote_execute: 'psql -h "$1" -p "$2" -d "${3:-postgres}"',
  mysql_remote_execute: 'mysql -h "$1" -P "$2" -D "$3"',
};
