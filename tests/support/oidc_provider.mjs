// A real OpenID provider on loopback. Any name signs in, and "unverified" has an address that it does not vouch for.
import { pathToFileURL } from "node:url";

console.info = () => {}; // Its notices would come before the address.
const [packageFolder, port, redirectUri] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(`${packageFolder}/lib/index.js`));
const issuer = `http://127.0.0.1:${port}`;

new Provider(issuer, {
  clients: [{ client_id: "handraise", client_secret: "a secret for tests", redirect_uris: [redirectUri] }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  pkce: { required: () => true },
  findAccount: (context, id) => ({
    accountId: id,
    claims: () => ({ sub: id, name: "Named By Provider", email: "tutor.one@example.edu", email_verified: id !== "unverified" }),
  }),
}).listen(Number(port), "127.0.0.1", () => console.log(issuer));
