/** Text from a flag's help, a comment or a schema, as Markdown that shows it unchanged. Its own code spans are kept. */
export function prose(text: string): string {
  return text
    .replace(/\s+/g, " ")
    .trim()
    .replace(/`[^`]*`|[*<_]/g, (part) => (part.length > 1 ? part : `\\${part}`));
}

export function code(text: string): string {
  return `\`${text}\``;
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}
