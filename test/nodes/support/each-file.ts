import { afterAll, jest } from "@jest/globals";
import { cleanUp } from "./index.ts";

jest.setTimeout(420_000);

afterAll(cleanUp);
