// Random values that are the same on every run. SEED=N in the environment explores others.

/** A generator (SplitMix32) of its own for each property test. */
export function seeded(seed = 1) {
  let state = seed + Number(process.env.SEED ?? 0) * 1_000_003;
  const random = {
    uint32() {
      state = (state + 0x9e3779b9) | 0;
      let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
      bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
      return (bits ^ (bits >>> 15)) >>> 0;
    },
    /** From 0 up to, but not including, 1. */
    float: () => random.uint32() / 2 ** 32,
    /** From `min` to `max`, both included. */
    int: (min, max) => min + Math.floor(random.float() * (max - min + 1)),
    chance: (probability) => random.float() < probability,
    pick: (items) => items[random.int(0, items.length - 1)],
    array: (length, make) => Array.from({ length }, (_, index) => make(index)),
    shuffle: (items) =>
      items
        .map((item) => ({ item, rank: random.uint32() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
  return random;
}
