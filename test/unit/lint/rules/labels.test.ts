import { hook, MIGRATE, testRule, web } from "../support.ts";

testRule("labels", {
  errors: [["does not carry the labels version=3", [web("job/migrate -l version=3"), hook("pre-install")]]],
  clean: [["labels that match", [web(MIGRATE), hook("pre-install")]]],
});
