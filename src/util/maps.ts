export function addTo<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  if (!map.get(key)?.push(value)) map.set(key, [value]);
}

export function cached<K, V>(
  map: Pick<Map<K, V>, "has" | "get"> & { set(key: K, value: V): unknown },
  key: K,
  compute: () => V,
): V {
  if (!map.has(key)) map.set(key, compute());
  return map.get(key) as V;
}

/** Computes once for each argument, compared by identity. */
export function memoized<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => cached(results, key, () => compute(key));
}
