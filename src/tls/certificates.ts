/** What the server and the webhook registration see of TLS, wherever the certificate comes from. */
export interface Certificates {
  start(): void;
  stop(): void;
  /** Undefined until a first good certificate is loaded. */
  serving(): { cert: string; key: string } | undefined;
  /** PEM for the webhook entries. During a rotation it holds the old CA and the new. */
  caBundle(): string | undefined;
  expiry(): { serving: Date; ca?: Date } | undefined;
  /** After `serving()` or `caBundle()` has changed. */
  onChange(listener: () => void): void;
}

/** The keys of a TLS Secret, or the files of a folder, as PEM. */
export type TlsFiles = Partial<Record<"tls.crt" | "tls.key" | "ca.crt" | "ca.key", string>>;

/** Where certificates come from. */
export interface Source {
  /** For logs: `Secret kubeneeds/kubeneeds-tls`. */
  readonly name: string;
  /** Calls `offer` with what is there, and again when it may have changed. Undefined means that it does not exist. */
  start(offer: (files: TlsFiles | undefined) => void): void;
  stop(): void;
}
