import { Keep } from "../keep.ts";
import { optionReader } from "../shell/options.ts";
import { unescaped } from "../shell/patterns.ts";
import { OPAQUE } from "../shell/values.ts";
import type { Target } from "../target.ts";
import { apiRequest } from "./api-objects.ts";
import { notOnlyACheck, type Call, type Client, type Output } from "./client.ts";
import { HEALTHY, mannerOf, pageAt, type Manner } from "./health.ts";

const statusLine = (code: number) => `HTTP/1.1 ${code}${code === 200 ? " OK" : ""}\n`;

function request(urls: readonly string[], call: Call, manner: Manner): { target: Target; body: string } {
  const [url = "", ...more] = urls;
  if (more.length > 0) throw notOnlyACheck();
  const api = apiRequest(url, call);
  if (api) return api;
  const target = pageAt(url, manner);
  return { target, body: target.unusualPath ? OPAQUE : call.reply(HEALTHY) };
}

/** Whether the body goes to standard output. */
function isPrinted(file: string): boolean {
  if (!/^(-|\/dev\/(stdout|stderr|null))$/.test(file)) throw new Keep("it saves what it downloads");
  return file === "-" || file === "/dev/stdout";
}

const curlOptions = optionReader(`s|silent S|show-error f|fail|fail-with-body k|insecure L|location I|head i|include
  v|verbose 4|ipv4 6|ipv6 g|globoff N|no-buffer q 0|http1.0 http1.1 http2 http2-prior-knowledge http0.9 compressed
  no-progress-meter o|output= w|write-out= m|max-time= connect-timeout= retry= retry-delay= retry-max-time=
  retry-connrefused retry-all-errors H|header= u|user= X|request= A|user-agent= cacert= capath= E|cert= key= url=
  noproxy= max-redirs= tlsv1.2 fail-early`);

export const curl: Client = (args, call) => {
  const options = curlOptions(args);
  if (!options.all("X").every((method) => method === "GET" || method === "HEAD")) throw notOnlyACheck();
  const format = unescaped(options.get("w") ?? "");
  if (/%output|^@/.test(format)) throw new Keep("it writes a file");
  const showsHeaders = options.has("I") || options.has("i");
  const manner = mannerOf(call, {
    follows: options.has("L"),
    settings: ["k", "u", "cacert", "capath", "E", "http2-prior-knowledge", "http0.9"].some(options.has),
    headers: options.all("H"),
  });
  const { target, body } = request([...options.operands, ...options.all("url")], call, manner);
  const printed = options.all("o").map(isPrinted)[0] ?? true;
  const summary = (code: number | string) =>
    format.replace(/%\{(\w+)\}/g, (_, name: string) => (/^(http|response)_code$/.test(name) ? `${code}` : OPAQUE));
  const answer = (code: number, page: string): Output => ({
    stdout: (printed ? (showsHeaders ? statusLine(code) : "") + page : "") + summary(code),
    stderr: options.has("v") ? `* Connected to it\n< ${statusLine(code)}` : "",
    status: code >= 400 && options.has("f") ? 22 : 0,
  });
  return {
    targets: [target],
    retries: options.has("retry-connrefused") || options.has("retry-all-errors"),
    up: answer(call.successCode, options.has("I") ? `${OPAQUE}\n` : body),
    answering: (code) => answer(code, ""),
    down: { stdout: summary("000"), status: 7 },
  };
};

const wgetOptions = optionReader(`q|quiet spider S|server-response O|output-document= T|timeout= t|tries= w|wait=
  waitretry= connect-timeout= read-timeout= retry-connrefused no-check-certificate header= U|user-agent= Y|proxy= v
  no-verbose no-proxy no-cache user|http-user= password|http-password= auth-no-challenge ca-certificate= 4 6`);

export const wget: Client = (args, call) => {
  const options = wgetOptions(args.map((arg) => (arg === "-nv" ? "--no-verbose" : arg)));
  const file = options.get("O");
  if (file === undefined && !options.has("spider") && call.container.savesToVolume())
    throw new Keep("it saves what it downloads");
  const manner = mannerOf(call, { follows: true, settings: false, headers: options.all("header") });
  const { target, body } = request(options.operands, call, manner);
  return {
    targets: [target],
    retries: options.has("retry-connrefused"),
    up: {
      stdout: file !== undefined && isPrinted(file) ? body : "",
      stderr: options.has("S")
        ? `  ${statusLine(call.successCode)}`
        : options.has("q")
          ? ""
          : "connected. 200 OK, remote file exists\n",
    },
  };
};
