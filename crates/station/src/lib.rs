//! The part of Crewline that knows processes and clients.
