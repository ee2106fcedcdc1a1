// An OAuth server (oidc-provider, by Filip Skokan) on loopback, with an API at /api that takes its tokens.
// It prints its URL, and then answers each line: "grant" gives a refresh token, and "revoke" voids the access tokens.
// Usage: FOLDER_WITH_NODE_MODULES
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { default: Provider } = await import(createRequire(`${process.argv[2]}/`).resolve("oidc-provider"));
console.info = console.warn = () => {};

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const origin = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(origin, {
  clients: [{
    client_id: "shop",
    client_secret: "p@ss: w+rd%",
    grant_types: ["client_credentials", "refresh_token", "authorization_code"],
    redirect_uris: [origin],
  }],
  scopes: ["offline_access", "orders"],
  features: { clientCredentials: { enabled: true } },
  rotateRefreshToken: true,
});

let issued = [];
let served = 0;
for (const kind of ["access_token", "client_credentials"]) provider.on(`${kind}.saved`, (token) => issued.push(token));

const answerAsProvider = provider.callback();
server.on("request", async (request, response) => {
  if (request.url !== "/api") return answerAsProvider(request, response);
  const value = request.headers.authorization?.replace("Bearer ", "");
  const token = await provider.AccessToken.find(value) ?? await provider.ClientCredentials.find(value);
  if (token) served += 1;
  response.writeHead(token ? 200 : 401).end();
});

async function grant() {
  const owner = { accountId: "user", clientId: "shop" };
  const consent = new provider.Grant(owner);
  consent.addOIDCScope("offline_access orders");
  const client = await provider.Client.find("shop");
  return new provider.RefreshToken({
    accountId: owner.accountId, client, grantId: await consent.save(), gty: "authorization_code", scope: "offline_access orders",
  }).save();
}

async function revoke() {
  const report = `${issued.length} issued, ${served} served`;
  await Promise.all(issued.map((token) => token.destroy()));
  [issued, served] = [[], 0];
  return report;
}

console.log(origin);
for await (const line of createInterface({ input: process.stdin })) console.log(await (line === "grant" ? grant() : revoke()));
process.exit();
