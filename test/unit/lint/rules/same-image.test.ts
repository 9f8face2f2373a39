import { job, NS, testRule, web } from "../support.ts";

const SAME = "job/migrate --same-image";
const both = (image, ofJob = image) => [job(NS, "migrate", { image: ofJob }), web(SAME, { image })];

testRule("same-image", {
  errors: [["job/migrate in these files does not run the image of deployment/web", both("app:2", "sql:9")]],
  warnings: [
    ...["app", "app:latest", "hub:5000/app", "app:main", "app:stable-alpine", "app:2.1-SNAPSHOT"].map((image) => [
      `the tag of ${image} stays the same`,
      both(image),
    ]),
    ["use a version tag or a digest", [web(SAME, { image: "app:latest" })]],
  ],
  clean: [
    ...["app:2.1", "app:main-3f9c2ab", "app:latest@sha256:ab", "app:abcdefa"].map((image) => [image, both(image)]),
    [
      "a moving tag on a proxy",
      [
        job(NS, "migrate"),
        web(SAME, {
          podSpec: {
            containers: [
              { name: "proxy", image: "proxy" },
              { name: "app", image: "app:1" },
            ],
          },
        }),
      ],
    ],
  ],
});
