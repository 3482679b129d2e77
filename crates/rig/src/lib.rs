//! Runs Crewline and real clients in a throwaway world, for tests.
