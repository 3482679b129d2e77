// Gives this client Crewline's tools. Written by `crewline install`.

/** @type {string[]} */
const COMMAND = [];

export const Crewline = async () => ({
  /** @param {{mcp?: Record<string, unknown>}} config */
  config: async (config) => {
    config.mcp ??= {};
    config.mcp.crewline ??= { type: "local", command: COMMAND };
  },
});
