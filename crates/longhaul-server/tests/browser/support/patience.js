// How long tests wait. Both times are generous, since the machine may be busy, and cost nothing when all goes well.

/** For any one thing to happen. */
export const PATIENCE_MS = 120_000;
/** For a whole test. */
export const MAX_TEST_MS = 600_000;
