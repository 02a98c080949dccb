//! The kinds of machine, as LIBSVM names them.

/// The `svm_type` of each learner, in the order of `LearnerName`.
pub(super) const TYPES: [&str; 5] = ["c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class"];
