import { Argument, type Command, type Option } from "commander";
import { examples, OutputOption } from "../flags.ts";

const PROGRAMS = "kubeneeds kubectl-needs";

export function register(program: Command): void {
  const command = program
    .command("completion")
    .description("print a script that completes commands and flags in bash or zsh")
    .addArgument(new Argument("<shell>", "the shell").choices(["bash", "zsh"]))
    .action((shell: string) => void process.stdout.write(shell === "bash" ? bash(program) : zsh(program)));
  examples(command, [
    ["Install it for bash", "completion bash > ~/.local/share/bash-completion/completions/kubeneeds"],
    ["Install it for zsh", 'completion zsh > "${fpath[1]}/_kubeneeds"'],
  ]);
}

const commandsOf = (program: Command) => program.createHelp().visibleCommands(program);
const optionsOf = (command: Command) => command.createHelp().visibleOptions(command);
const flagsOf = ({ short, long }: Option) => [short, long].filter((flag) => flag !== undefined);
const takesValue = ({ required }: Option) => required;
const takesFile = ({ flags }: Option) => /<(path|file|dir|folder)>/.test(flags);
const choicesOf = (option: Option) => (option instanceof OutputOption ? option.formats : option.argChoices) ?? [];

function argumentsOf(command: Command, program: Command): string[] {
  if (command === program || command.name() === "help") return commandsOf(program).map((each) => each.name());
  return command.registeredArguments.flatMap(({ argChoices = [] }) => argChoices);
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** It keeps to bash 3.2, which macOS ships, and does not need the bash-completion package. */
function bash(program: Command): string {
  const cases = [program, ...commandsOf(program)].map((command) => {
    const valued = optionsOf(command).filter(takesValue);
    const values = valued.map((option) => {
      const reply = takesFile(option) ? "files=1" : `words=${quoted(choicesOf(option).join(" "))}`;
      return `      ${flagsOf(option).join("|")}) ${reply} ;;\n`;
    });
    const flags = quoted(optionsOf(command).flatMap(flagsOf).join(" "));
    const others = quoted(argumentsOf(command, program).join(" "));
    return `  ${command === program ? "''" : command.name()})
    case $previous in
${values.join("")}      *) if [[ $current == -* ]]; then words=${flags}; else words=${others}; fi ;;
    esac ;;`;
  });
  return `# bash completion for kubeneeds
_kubeneeds() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} verb='' words='' files='' word
  # bash splits --flag=value into three words.
  if [[ $current == = ]]; then current=''; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in ${argumentsOf(program, program).join("|")}) verb=$word; break ;; esac
  done
  case $verb in
${cases.join("\n")}
  esac
  COMPREPLY=()
  [[ $files ]] && compopt -o filenames 2>/dev/null
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
    if [[ $files ]]; then compgen -f -- "$current"; else compgen -W "$words" -- "$current"; fi
  )
}
complete -F _kubeneeds ${PROGRAMS}
`;
}

function zshOptions(command: Command): string[] {
  return optionsOf(command).flatMap((option) => {
    const choices = choicesOf(option);
    const action = takesFile(option) ? "_files" : choices.length > 0 ? `(${choices.join(" ")})` : " ";
    const help = option.description.replace(/\s+/g, " ").replace(/[\\[\]:]/g, "\\$&");
    return flagsOf(option).map((flag) =>
      takesValue(option) ? `*${flag}${flag === option.long ? "=" : "+"}[${help}]:value:${action}` : `${flag}[${help}]`,
    );
  });
}

function zsh(program: Command): string {
  const list = (specs: string[]) => specs.map((spec) => ` \\\n      ${quoted(spec)}`).join("");
  const verbs = commandsOf(program).map((each) => `${each.name()}:${each.summary() || each.description()}`);
  const cases = commandsOf(program).map((command) => {
    const rest = `*:argument:(${argumentsOf(command, program).join(" ")})`;
    return `    ${command.name()}) _arguments -S${list([...zshOptions(command), rest])} ;;`;
  });
  return `#compdef ${PROGRAMS}
_kubeneeds() {
  local context state state_descr line
  local -A opt_args
  local -a verbs=(${list(verbs)})
  _arguments${list([...zshOptions(program), "1: :->verb", "*:: :->rest"])} && return
  if [[ $state == verb ]]; then _describe command verbs; return; fi
  case $words[1] in
${cases.join("\n")}
  esac
}
# zsh runs this file as the function itself when it finds it in fpath.
if [[ $funcstack[1] == _kubeneeds ]]; then _kubeneeds "$@"; else compdef _kubeneeds ${PROGRAMS}; fi
`;
}
