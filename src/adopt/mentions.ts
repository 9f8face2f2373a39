// Finds host names in a setting's text. A Service called `postgres` or `web` shares its name with users, databases
// and files, so a bare word counts only where the text around it says that it is a host.

export interface Mention {
  host: string;
  port?: string;
  /** A URL, a DSN or a key such as DB_HOST says that this is an address. */
  certain: boolean;
  /** It is a whole value, under a key that says nothing either way. */
  whole: boolean;
}

const WORD = /(?<![\w.$%-])([a-z\d][a-z\d.-]{0,252})(?![\w.-])(?::(\d{1,5})(?![\w.]))?/gi;
const HOST_KEY =
  /(host(name)?|addr(ess)?|server|endpoint|url|uri|dsn|broker|target|upstream|seed|node|peer|contact.?point|service|svc|fqdn|data.?source|proxy.?pass|connect|connection(.?string)?)(s|es)?([-_.]?(\d+|list|r|w|ro|rw))?$/i;
const HOST_WITHIN_KEY = /(^|[-_.])(host(name)?|addr(ess)?)[-_.]/i;
const SERVICE_NAME_KEY = /^(?!otel|dd_|jaeger|elastic|new_relic|app).+(service|svc|host|server).?name$/i;
const NOT_HOST_KEY =
  /(user(name)?|pass(word)?|pwd|database|db|name|type|kind|driver|engine|dialect|adapter|vendor|provider|profiles?(.active)?|schema|scheme|protocol|mode|role|group|id|topic|queue|bucket|prefix|namespace|label|tag|key|realm|exporters?|component|app(lication)?|index|storage|env(ironment)?)$/i;
/** Keys that list the workload's callers or its own names, and not what it depends on. */
const NOT_DEPENDENCY_KEY =
  /no.?proxy|nonproxy|cors|origins?$|allow|trusted|whitelist|advertise|redirect|image$|resource.attributes|^dd_service$|vhost|virtual.?host/i;
const KEY_BEFORE = /([\w.-]+|data source)["']?(\s*[=:]\s*|\s+)[["']*$/i;

/** `key` is the variable, flag or ConfigMap key whose value this is. */
export function* mentionsIn(text: string, key: string, isName: (label: string) => boolean): Generator<Mention> {
  const lines = text.trim().split("\n");
  const isList = lines.length === 1 && /^[-\w.:,; $(){}\ue000]*$/.test(text.trim());
  if (NOT_DEPENDENCY_KEY.test(key)) return;
  for (const line of lines) {
    if (/^\s*(#|\/\/|;|<!--)/.test(line)) continue;
    for (const { 0: all, 1: word = "", 2: port, index } of line.matchAll(WORD)) {
      const [first = "", second = ""] = word.split(".");
      if (!isName(first) && !isName(second)) continue;
      const before = line.slice(Math.max(0, index - 200), index);
      const after = line.slice(index + all.length, index + all.length + 200);
      // Skips a word that is a URL's scheme or user, a key, or a part of a path.
      if (
        /^(:\/\/|(:[^\s/@,]*)?@|=)/.test(after) ||
        /(?<!\/)\/$/.test(before) ||
        (!port && /^["']?:(?![${%])/.test(after))
      )
        continue;
      const [, near, separator = ""] = KEY_BEFORE.exec(before) ?? [];
      if (NOT_DEPENDENCY_KEY.test(near ?? "")) continue;
      const inUrl = /(\w:\/\/\/?|:\/\/\S*[@,]|:\S*@|tcp\()$/.test(before);
      // In prose and in commands, any word may follow "server" or "service".
      const named = near !== undefined && (/[=:]/.test(separator) || /^-|_/.test(near)) ? near : isList ? key : "";
      const saysHost =
        HOST_KEY.test(named) || named === "-h" || (HOST_WITHIN_KEY.test(named) && !NOT_HOST_KEY.test(named));
      const isHostKey = saysHost && !(lines.length > 1 && /(service|node|target|source)s?$/i.test(named));
      const whole = isList && all === line && !NOT_HOST_KEY.test(key);
      const byKey =
        isHostKey || (isList && (SERVICE_NAME_KEY.test(named) || named.toLowerCase().replaceAll("_", "-") === word));
      yield { host: word, port, certain: inUrl || byKey, whole };
    }
  }
}
