import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { isPrintable } from "../util/text.ts";
import type { Chosen, User } from "./contexts.ts";
import { ExecPlugin, type PluginOptions } from "./exec-plugin.ts";
import { KubeConfig } from "./kube-config.ts";
import { allowedPlugin } from "./kuberc.ts";
import { OidcToken } from "./oidc.ts";

export interface Impersonation {
  user?: string;
  groups?: readonly string[];
  uid?: string;
}

/** A `KubeConfig` that does as kubectl does where the library differs. */
export class Credentials extends KubeConfig {
  plugin?: ExecPlugin;
  private impersonation: OutgoingHttpHeaders = {};
  private oidc?: OidcToken;
  private roots?: string;

  /** `choose` reads the kubeconfig again. */
  loadFromContext(
    { name, cluster, user, namespace }: Chosen,
    roots: () => string,
    options: PluginOptions,
    choose: () => Chosen | undefined,
  ): void {
    const plain = cluster.server.startsWith("http:");
    // kubectl sends no credentials over plain HTTP. `insecure-skip-tls-verify` asks for them all the same.
    const { exec, tokenFile, ...own }: User = plain && !cluster["insecure-skip-tls-verify"] ? {} : user;
    const isStatic =
      tokenFile || own.token || own.username || own["client-certificate"] || own["client-certificate-data"];
    if (exec && !isStatic) {
      const command = allowedPlugin(exec.command, options.env, options.kuberc);
      this.plugin = new ExecPlugin({ ...exec, command }, cluster, options);
    }
    if (own["auth-provider"]?.name === "oidc") {
      if (!tokenFile && !own.token) this.oidc = new OidcToken(user, name, () => choose()?.user);
      delete own["auth-provider"];
    }
    // The library knows a token file only as this provider, which also reads it again as it rotates.
    const rotating = tokenFile && { token: undefined, "auth-provider": { name: "tokenFile", config: { tokenFile } } };
    const skipVerify = plain || Boolean(cluster["insecure-skip-tls-verify"]);
    if (!skipVerify && !cluster["certificate-authority"] && !cluster["certificate-authority-data"])
      this.roots = roots();
    const file = {
      "current-context": "chosen",
      contexts: [{ name: "chosen", context: { cluster: "chosen", user: "chosen", namespace } }],
      // The library refuses an http:// server without this flag. The client's own agent knows the proxy.
      clusters: [
        { name: "chosen", cluster: { ...cluster, "insecure-skip-tls-verify": skipVerify, "proxy-url": null } },
      ],
      users: [{ name: "chosen", user: { ...own, ...rotating, as: undefined } }],
    };
    this.loadFromString(JSON.stringify(file));
  }

  /** Each flag replaces the kubeconfig's field of the same meaning. */
  impersonate(flags: Impersonation, user: User = {}): void {
    const extra = Object.entries(user["as-user-extra"] ?? {});
    const headers = Object.entries({
      User: [flags.user || user.as],
      Uid: [flags.uid || user["as-uid"]],
      Group: (flags.groups?.length ? flags.groups : user["as-groups"]) ?? [],
      ...Object.fromEntries(extra.map(([key, values]) => [`Extra-${encodeURIComponent(key)}`, values])),
    });
    for (const [name, values] of headers) {
      const given = values.filter((value): value is string => Boolean(value));
      if (!given.every(isPrintable)) throw new Error("a name to impersonate holds a control character");
      // Node writes a header as Latin-1, and the API server reads UTF-8.
      if (given.length > 0)
        this.impersonation[`Impersonate-${name}`] = given.map((value) => Buffer.from(value).toString("latin1"));
    }
    if (Object.keys(this.impersonation).length > 0 && !this.impersonation["Impersonate-User"])
      throw new Error("a group or a uid can be impersonated only with a user; add --as");
  }

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    await super.applyToHTTPSOptions(options);
    const headers = Object.assign((options.headers ??= {}) as OutgoingHttpHeaders, this.impersonation);
    if (this.roots) options.ca = this.roots;
    if (this.oidc) headers.Authorization = `Bearer ${this.oidc.get()}`;
    if (this.plugin) {
      const { token, clientCertificateData: cert, clientKeyData: key } = await this.plugin.credential();
      if (token) headers.Authorization = `Bearer ${token}`;
      if (cert && key) Object.assign(options, { cert, key });
    }
    // A token file usually ends in a newline, which no header may hold.
    if (typeof headers.Authorization === "string") headers.Authorization = headers.Authorization.trim();
  }
}
