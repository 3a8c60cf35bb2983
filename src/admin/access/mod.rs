//! Who may do what, and how much: ACLs, quotas, SCRAM users and delegation tokens.
