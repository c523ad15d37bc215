import { createSign, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

import OidcProvider from "oidc-provider";

interface Account {
  email: string;
  [claim: string]: unknown;
}

/** The ways in which real providers differ. */
export interface Habits {
  /** The ID token holds every claim, and not only userinfo. */
  fillsIdToken?: boolean;
  /** The only scopes that the client may ask for, although more are offered. */
  allowedScopes?: string;
  takesSecretOnlyInForm?: boolean;
}

const LOGIN_PAGE = `<link rel="icon" href="data:,"><form><label>Account <input name="account"></label><button>Log in</button></form>`;

/** A company's staff, behind a certified OpenID Connect provider on loopback. */
export class Directory {
  url = "";
  /** It has the characters that RFC 6749 wants encoded in a Basic header. */
  readonly client = { client_id: "hookpost", client_secret: `${randomUUID()} +:%&=` };
  readonly accounts: Record<string, Account> = {};
  /** Claims to change in each ID token, which is then signed again, by this key if one is given. */
  forgery?: { claims: object; key?: KeyObject };
  userinfoStatus?: number;
  userinfoRequests = 0;
  private oidc?: OidcProvider;
  private takesSecretOnlyInForm = false;
  private server = createServer((request, response) => void this.answer(request, response));

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  /** Each call makes a new signing key, and withdraws the last. */
  serve(hookpostUrl: string, habits: Habits = {}): void {
    this.takesSecretOnlyInForm = habits.takesSecretOnlyInForm ?? false;
    const key = newKey();
    const hour = 3600;
    this.oidc = new OidcProvider(this.url, {
      clients: [{ ...this.client, ...(habits.allowedScopes && { scope: habits.allowedScopes }), redirect_uris: [`${hookpostUrl}/sign-in/oidc/callback`] }],
      jwks: { keys: [key.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
      claims: { email: ["email", "email_verified", "xms_edov", "urn:roles"], groups: ["groups"], profile: ["name"] },
      scopes: ["openid", "email", "groups", "profile"],
      conformIdTokenClaims: !habits.fillsIdToken,
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...this.accounts[sub] }) }),
    });
    this.oidc.use(async (context, next) => {
      await next();
      const body = context.body as { id_token?: string; expires_in?: unknown } | undefined;
      // As Entra's first version writes it.
      if (body?.expires_in) body.expires_in = String(body.expires_in);
      if (this.forgery && body?.id_token) body.id_token = forged(body.id_token, this.forgery.claims, this.forgery.key ?? key);
    });
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams } = new URL(request.url ?? "/", this.url);
    if (!this.oidc) throw new Error("it does not know its client yet");
    // It stands behind a firewall, as many do.
    if (!request.headers["user-agent"]) return void response.writeHead(403).end();
    if (pathname === "/me") this.userinfoRequests++;
    if (pathname === "/me" && this.userinfoStatus) return void response.writeHead(this.userinfoStatus).end();
    if (pathname === "/token" && this.takesSecretOnlyInForm && request.headers.authorization) {
      return void response.writeHead(401, { "content-type": "application/json" }).end('{"error": "invalid_client"}');
    }
    if (!pathname.startsWith("/interaction/")) return this.oidc.callback()(request, response);
    const accountId = searchParams.get("account");
    if (!accountId) return void response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
    if (!this.accounts[accountId]) return this.oidc.interactionFinished(request, response, { error: "access_denied" });
    const grant = new this.oidc.Grant({ accountId, clientId: this.client.client_id });
    grant.addOIDCScope("openid email groups profile");
    return this.oidc.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  }
}

export function newKey(): KeyObject {
  return generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
}

function forged(token: string, changes: object, key: KeyObject): string {
  const [header, payload = ""] = token.split(".");
  const claims = { ...JSON.parse(Buffer.from(payload, "base64url").toString()), ...changes };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${signed}.${createSign("RSA-SHA256").update(signed).sign(key, "base64url")}`;
}
