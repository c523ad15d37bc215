text_enum! {
    CheckName {
        AcceptsValid = "accepts_valid",
        AcceptsDuplicate = "accepts_duplicate",
        VerifiesRawBody = "verifies_raw_body",
        AcceptsRotation = "accepts_rotation",
        RejectsBadSignature = "rejects_bad_signature",
        RejectsStale = "rejects_stale",
        AnswersQuickly = "answers_quickly",
    }
}

wire! {
    pub struct Check {
        pub name: CheckName,
        /// Null when the check was not run.
        pub passed: Option<bool>,
        pub response_code: Option<i64>,
        /// How to mend the receiver: always when the check failed, and when it passed in a doubtful way.
        pub advice: Option<String>,
    }

    pub struct CheckReport {
        pub passed: bool,
        pub checks: Vec<Check>,
    }
}
