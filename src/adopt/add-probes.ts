import type { Item } from "../inspect/lint/bundle.ts";
import { cached } from "../util/maps.ts";
import type { NewProbe } from "./probes.ts";
import { converted, type Draft } from "./proposals.ts";
import { unprobed } from "./providers.ts";

/** Keeps each container whose provider has no probe and will get none. Gives the probes to add, by provider. */
export function planProbes(drafts: Iterable<Draft>, add: boolean): Map<Item, NewProbe[]> {
  const planned = new Map<Item, NewProbe[]>();
  const rivalOf = (probe: NewProbe, others: readonly NewProbe[]) =>
    others.find(({ provider, container }) => provider === probe.provider && container === probe.container);
  for (const proposal of [...drafts].flatMap(converted)) {
    const wanted = proposal.replacements.flatMap(({ probes = [] }) => probes);
    const clash = wanted.find(
      (probe) => rivalOf(probe, [...(planned.get(probe.provider) ?? []), ...wanted])?.port !== probe.port,
    );
    if (clash) {
      proposal.kept = `${unprobed(clash.provider)}, and one probe cannot check all the ports that are waited for`;
      continue;
    }
    for (const probe of wanted) {
      const probes = cached(planned, probe.provider, () => []);
      if (!rivalOf(probe, probes)) probes.push(probe);
    }
    if (wanted[0] && !add)
      Object.assign(proposal, { kept: `${unprobed(wanted[0].provider)}; --add-probes adds one`, lacksProbe: true });
  }
  return add ? planned : new Map();
}
