/** Keeps each account's phone number in one form, however it was typed. */

import { isSupportedCountry, parsePhoneNumberFromString } from "libphonenumber-js/max";
import { count, insert, reject, rows, t, update } from "serac-sdk";

export default rows({
  source: { typed: t.nullable(t.string), country: t.nullable(t.string) },
  target: { phone: t.string },
  write: { phone: t.string, region: t.nullable(t.string), kind: t.nullable(t.string) },
  config: { default_country: t.string },
  merge({ typed, country }, target, { config }) {
    const home = (country ?? config.default_country).toUpperCase();
    if (!isSupportedCountry(home)) return reject(`${home} is not a country's code`);
    const number = parsePhoneNumberFromString(typed ?? "", home);
    if (!number?.isValid()) return reject(`not a number that can be dialled from ${home}`);

    if (number.number === target?.phone) {
      count("retyped");
      return null;
    }
    const contact = { phone: number.number, region: number.country ?? null, kind: number.getType() ?? null };
    return target === null ? insert(contact) : update(contact);
  },
});
