import type { User } from "./contexts.ts";

/**
 * The token of a kubeconfig's `auth-provider: oidc`. It is never renewed here: a refresh token may work only once, and
 * kubectl would be left with a spent one in its file. So kubectl renews it, and this reads the file again.
 */
export class OidcToken {
  private token: string;

  constructor(
    user: User,
    private readonly context: string,
    private readonly reread: () => User | undefined,
  ) {
    this.token = idTokenOf(user);
  }

  get(): string {
    if (hasExpired(this.token)) this.token = idTokenOf(this.reread());
    if (!hasExpired(this.token)) return this.token;
    const context = /^[-\w.:/@]+$/.test(this.context) ? this.context : "CONTEXT";
    throw new Error(
      `the kubeconfig's OIDC token has expired; to renew it, run: kubectl --context=${context} auth whoami`,
    );
  }
}

function idTokenOf(user: User | undefined): string {
  return user?.["auth-provider"]?.config?.["id-token"] ?? "";
}

function hasExpired(token: string): boolean {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) as { exp?: number };
    return Number(exp) * 1000 <= Date.now();
  } catch {
    // The API server is the judge of a token that is not a JWT.
    return token === "";
  }
}
