import type { WorkloadOptions } from "../../cluster/support/builders.ts";

export interface ContainerOptions extends WorkloadOptions {
  /** The node to run on. */
  node?: string;
  /** Laid over the container. */
  container?: object;
}

/** Options for the builders, whose pod then runs a shell script in busybox. */
export function running(script: string, options: ContainerOptions = {}): WorkloadOptions {
  const { node, container, image = "busybox:1" } = options;
  const podSpec = {
    // As the first process in its container, a shell ignores SIGTERM.
    terminationGracePeriodSeconds: 1,
    ...(node && { nodeSelector: { "kubernetes.io/hostname": node } }),
    containers: [{ name: "app", image, command: ["sh", "-c", script], ...container }],
    ...options.podSpec,
  };
  return { ...options, podSpec };
}

/** As `running`, for a web server that answers `text` on port 8080, which is the one that `service` builds. */
export function serving({ text = "hello", ...options }: ContainerOptions & { text?: string } = {}): WorkloadOptions {
  const container = {
    env: [{ name: "TEXT", value: text }],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
    ...options.container,
  };
  return running('echo "$TEXT" >/tmp/index.html && exec httpd -f -p 8080 -h /tmp', { ...options, container });
}
