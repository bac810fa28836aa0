// Just enough of RFC 4880 to sign a package repository, so that the tests need no gpg and leave no agent behind.
import { createHash, generateKeyPairSync, sign } from "node:crypto";

export interface SigningKey {
  /** For apt's signed-by. */
  keyring: Buffer;
  /** A detached signature, as in Release.gpg. */
  sign(text: string): string;
}

const [RSA, SHA256, DAY] = [1, 8, 86_400];
const join = (...parts: (Buffer | number[])[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const u16 = (value: number) => [value >> 8, value & 255];
const u32 = (value: number) => [...u16(value >>> 16), ...u16(value & 0xffff)];
const packet = (tag: number, body: Buffer) => join([0x81 | (tag << 2)], u16(body.length), body);

function integer(bytes: Buffer): Buffer {
  const digits = bytes.subarray(bytes.findIndex(Boolean));
  return join(u16(digits.length * 8 - (Math.clz32(digits[0]!) - 24)), digits);
}

/** The key and its signatures are a week old. An expired one lasted a day. */
export function signingKey({ expired = false } = {}): SigningKey {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const { n, e } = publicKey.export({ format: "jwk" });
  const created = u32(Math.floor(Date.now() / 1000) - 7 * DAY);
  const key = join([4], created, [RSA], ...[n!, e!].map((part) => integer(Buffer.from(part, "base64url"))));
  const fingerprint = createHash("sha1").update(packet(6, key)).digest();

  const signature = (type: number, data: Buffer, more: number[] = []) => {
    const facts = join([5, 2], created, [22, 33, 4], fingerprint, more);
    const head = join([4, type, RSA, SHA256], u16(facts.length), facts);
    const signed = join(data, head, [4, 255], u32(head.length));
    const issuer = join([0, 10, 9, 16], fingerprint.subarray(12));
    const check = createHash("sha256").update(signed).digest().subarray(0, 2);
    return packet(2, join(head, issuer, check, integer(sign("sha256", signed, privateKey))));
  };

  const user = Buffer.from("Test repository");
  const terms = [2, 27, 3, ...(expired ? [5, 9, ...u32(DAY)] : [])];
  const binding = signature(0x13, join(packet(6, key), [0xb4], u32(user.length), user), terms);
  return {
    keyring: join(packet(6, key), packet(13, user), binding),
    sign(text) {
      const body = signature(0, Buffer.from(text));
      const lines = body.toString("base64").replace(/.{1,64}/g, "$&\n");
      return `-----BEGIN PGP SIGNATURE-----\n\n${lines}=${crc24(body)}\n-----END PGP SIGNATURE-----\n`;
    },
  };
}

function crc24(bytes: Buffer): string {
  let crc = 0xb704ce;
  for (const byte of bytes) {
    crc ^= byte << 16;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x800000 ? 0x1864cfb : 0);
  }
  return Buffer.from(u32(crc).slice(1)).toString("base64");
}
