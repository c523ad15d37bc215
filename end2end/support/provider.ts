import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import OidcProvider, { type ClientMetadata, type Configuration } from "oidc-provider";

/** Its secret has the characters that RFC 6749 wants encoded in a Basic header. */
export function machineClient(id: string, method: "client_secret_basic" | "client_secret_post") {
  return {
    client_id: id,
    client_secret: `${randomUUID()} +:%&=`,
    grant_types: ["client_credentials"],
    response_types: [],
    redirect_uris: [],
    token_endpoint_auth_method: method,
  } satisfies ClientMetadata;
}

/** A certified OAuth2 and OpenID Connect provider, on loopback. */
export class Provider {
  url = "";
  tokensIssued = 0;
  private server: Server = createServer();
  private oidc?: OidcProvider;

  /** `configuration` holds the clients, and replaces whichever of these defaults it names. */
  async start(configuration: Configuration): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    this.oidc = new OidcProvider(this.url, {
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
      features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
      ttl: { ClientCredentials: 600 },
      ...configuration,
    });
    this.oidc.on("grant.success", () => this.tokensIssued++);
    this.server.on("request", this.oidc.callback());
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  get tokenUrl(): string {
    return `${this.url}/token`;
  }

  /** What the provider granted with the token in an `Authorization` header, if it issued that. */
  async grantOf(authorization = ""): Promise<{ clientId?: string; scope?: string } | undefined> {
    const token = await this.oidc?.ClientCredentials.find(authorization.replace(/^Bearer /, ""));
    return token && { clientId: token.clientId, scope: token.scope };
  }
}
