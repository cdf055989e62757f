// Prints the payload of the post on standard input, if its signature holds for the secret there.
const {Webhook} = require("standardwebhooks");

const {secret, headers, body} = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(new Webhook(secret).verify(body, headers)));
