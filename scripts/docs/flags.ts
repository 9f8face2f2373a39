import type { Command, Option } from "commander";
import { code, prose } from "./markdown.ts";

/** A flag that this many commands share is described once. So are this many flags that two commands share. */
const MANY = 5;

export function flagsPage(program: Command): string {
  const help = program.createHelp();
  const item = (option: Option) => `- ${code(option.flags)}: ${prose(help.optionDescription(option))}`;
  const optionsOf = (command: Command) => command.options.filter((option) => !option.hidden);
  const uses = (option: Option) =>
    program.commands.filter((command) => optionsOf(command).map(item).includes(item(option)));
  const isCommon = (option: Option) => uses(option).length >= MANY;

  function section(command: Command): string {
    const own = optionsOf(command).filter((option) => !isCommon(option));
    const common = optionsOf(command).filter(isCommon);
    const earlier = program.commands.slice(0, program.commands.indexOf(command));
    const like = earlier.find((other) => own.filter((option) => uses(option).includes(other)).length >= MANY);
    const repeated = own.filter((option) => like && uses(option).includes(like));
    const names = (options: Option[]) => options.map((option) => code(option.long ?? option.flags)).join(", ");
    return [
      `## ${command.name()}`,
      `${code(`kubeneeds ${command.name()} ${command.usage()}`)}: ${prose(help.subcommandDescription(command))}.`,
      [
        ...own.filter((option) => !repeated.includes(option)).map(item),
        ...(like ? [`- as for ${code(like.name())}: ${names(repeated)}`] : []),
        ...(common.length > 0 ? [`- common: ${names(common)}`] : []),
      ].join("\n"),
    ].join("\n\n");
  }

  return [
    "# Flags",
    "Each command's `--help` has examples, and [Commands](commands.md) describes their behaviour. These flags are common to several:",
    [...new Set(program.commands.flatMap(optionsOf).filter(isCommon).map(item))].join("\n"),
    ...program.commands.map(section),
  ].join("\n\n");
}
