import { afterAll, jest } from "@jest/globals";
import { cleanUp } from "./index.ts";

jest.setTimeout(120_000);

afterAll(cleanUp);
