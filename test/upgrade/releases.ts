/** The commit of each released version, oldest first. `fixtures` has samples of what each one stores. */
export const RELEASES = { "0.1.0": "607e51e", "0.2.0": "a051eb0" };
