/** The names that the gate reads and leaves on other people's objects. All of them are stored, so none may change. */
export const PREFIX = "kubeneeds.io/";

export const NEEDS = "kubeneeds.io/needs";
export const MODE = "kubeneeds.io/mode";
export const UPDATE_MODE = "kubeneeds.io/update-mode";
export const SCOPE = "kubeneeds.io/scope";
export const TIMEOUT = "kubeneeds.io/timeout";
export const ON_TIMEOUT = "kubeneeds.io/on-timeout";
/** What a user writes on a workload or its template. */
export const DECLARATION_KEYS = [NEEDS, MODE, UPDATE_MODE, SCOPE, TIMEOUT, ON_TIMEOUT];

/** A label, "true", on an object of any kind: the gate judges its needs when it is created. */
export const ENABLED = "kubeneeds.io/enabled";

/** An annotation or label on a pod template: its pods follow their topmost owner's declaration. Constant, so it rolls nothing. */
export const INHERITED = "kubeneeds.io/inherited";
/** A label on the pod template of a restored workload that a policy would have refused. Its pods are held instead. */
export const RESTORED = "kubeneeds.io/restored";
/** On a Namespace. */
export const SHARED_WITH = "kubeneeds.io/shared-with";

/** On the gate's webhook configurations: the chart value `probes.allow`, joined by commas, for `why` and `audit`. */
export const PROBES_ALLOW = "kubeneeds.io/probes-allow";

/** On a held pod: the scheduling gate, the label, the sources that hold it, its revision, and a `HoldRecord`. */
export const GATE = "kubeneeds.io/needs";
export const HELD = "kubeneeds.io/held";
export const HELD_BY = "kubeneeds.io/held-by";
export const REVISION = "kubeneeds.io/revision";
export const RECORD = "kubeneeds.io/record";
/** On a pod in mode `init`, for life: a label, the `InitVerdict` that its container reads, and the needs that it logs. */
export const INIT = "kubeneeds.io/init";
export const VERDICT = "kubeneeds.io/verdict";
export const WAITS_FOR = "kubeneeds.io/waits-for";
/** On a Job that the gate resumed when its timeout passed. Its pods' timeouts count from the Job's creation. */
export const TIMED_OUT = "kubeneeds.io/timed-out";
/** On a controller's pod that the gate let through before its revision had started. The value is that revision. */
export const CHECKED = "kubeneeds.io/checked";
/** The annotations that the gate writes. They declare nothing. */
export const GATES_OWN = [INHERITED, HELD_BY, REVISION, RECORD, VERDICT, WAITS_FOR, TIMED_OUT, CHECKED];
/** A label on the NeedsStatus of a workload whose new pods are refused while the gate is down. */
export const WAITING = "kubeneeds.io/waiting";
/** A label on an old ReplicaSet of a Recreate Deployment, while its rollout is kept. */
export const KEPT = "kubeneeds.io/kept";
/** Labels on a workload whose rollout was released by hand. Only someone who may lift a policy's hold can set the second. */
export const RELEASED = "kubeneeds.io/released";
export const RELEASED_FROM_POLICIES = "kubeneeds.io/released-from-policies";
export const CONDITION = "kubeneeds.io/NeedsMet";
/** A condition on a workload, written to wake its controller. */
export const RETRIED = "kubeneeds.io/Retried";

/** The source of needs that a workload declares itself. A policy's source is `policy/NAME`. */
export const ANNOTATION = "annotation";
