//! Crewline's rules and their store.
