import fc from "fast-check";
import { shortNames } from "../../../src/ui/page/names.ts";

test.each([
  ["short names stay whole", ["web", "web-api"], ["web", "web-api"]],
  [
    "so does a long name that starts like no other",
    ["web", "a-very-long-name-indeed"],
    ["web", "a-very-long-name-indeed"],
  ],
  [
    "a shared prefix gives way",
    ["shop-production-eu-api", "shop-production-eu-worker"],
    ["shop…eu-api", "shop…eu-worker"],
  ],
  [
    "every fork is kept",
    ["shop-production-blue-api", "shop-production-blue-web", "shop-production-black-api"],
    ["shop…blue-api", "shop…blue-web", "shop…black-api"],
  ],
])("%s", (_name, names, labels) => expect([...shortNames(names, 17).values()]).toEqual(labels));

test("the parts of one release never look alike in the room that a box has", () => {
  const word = fc.constantFrom("api", "web", "db", "read", "0", "1");
  const parts = fc.array(fc.array(word, { maxLength: 2 }), { maxLength: 12 });
  const release = fc.constantFrom("shop", "shop-production-europe", "averylongreleasenamewithnodash");
  fc.assert(
    fc.property(release, parts, (prefix, all) => {
      const labels = [
        ...shortNames(
          all.map((own) => [prefix, ...own].join("-")),
          17,
        ).values(),
      ];
      expect(new Set(labels.map((label) => label.slice(0, 17))).size).toBe(labels.length);
    }),
    { seed: 25, numRuns: 200 },
  );
});
