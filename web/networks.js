/** @file Addresses and networks in the text of a key or a search, as strings of bits to compare. */

/** IPv6 prefixes that the server reads as the IPv4 address after them: mapped, NAT64 and 6to4. */
const IPV4_CARRIERS = [[0, 0, 0, 0, 0, 0xffff], [0x64, 0xff9b, 0, 0, 0, 0], [0x2002]].map(it => bitsOf(it, 16));

/**
 * @param {number[]} numbers
 * @param {number} width
 */
function bitsOf(numbers, width) {
  return numbers.map(number => number.toString(2).padStart(width, "0")).join("");
}

/** @param {string} text */
function ipv4Bits(text) {
  const found = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})(:\d+)?$/.exec(text);
  const numbers = found ? found.slice(1, 5).map(Number) : [];
  return numbers.every(number => number < 256) ? bitsOf(numbers, 8) : "";
}

/** @param {string} text */
function ipv6Bits(text) {
  const bare = text.replace(/^\[(.*)\](:\d+)?$/, "$1").replace(/%.*/, "");
  if (!/^[\da-f.]*:[\da-f:.]+$/i.test(bare)) return "";
  try {
    const [head, tail] = `${new URL(`http://[${bare}]`).hostname.slice(1, -1)}::`.split("::")
      .map(half => half.split(":").filter(Boolean).map(group => parseInt(group, 16)));
    return bitsOf([...head, ...Array(8 - head.length - tail.length).fill(0), ...tail], 16);
  } catch {
    return "";
  }
}

/**
 * The family and the bits of the prefix, so that a network starts each one that it holds. Empty if
 * the text is neither an address nor a network.
 * @param {string} text
 */
export function networkOf(text) {
  const [, address = "", prefix = "128"] = /^([^/]+)(?:\/(\d+))?$/.exec(text) || [];
  const [ipv4, ipv6] = [ipv4Bits(address), ipv6Bits(address)];
  if (!ipv6) return ipv4 && `4${ipv4.slice(0, Number(prefix))}`;
  const bits = ipv6.slice(0, Number(prefix));
  const carrier = IPV4_CARRIERS.find(start => bits.startsWith(start));
  return carrier ? `4${bits.slice(carrier.length, carrier.length + 32)}` : `6${bits}`;
}

/**
 * Those among words such as "203.0.113.7" and "ip=2001:db8::/64".
 * @param {string} text
 */
export function networksIn(text) {
  return text.split(/[ =]/).map(networkOf).filter(Boolean);
}
