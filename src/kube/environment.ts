/** The variables of the process, or those that the library's caller gave in their place. */
export type Environment = Readonly<Record<string, string | undefined>>;
