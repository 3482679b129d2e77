//! Crewline's names, ids, operations and error codes.
