//! What the operator allows one application.

use std::time::Duration;

use crate::{Number, Result, json::present, limits, text};

/// The share of the monthly limit at which `application.quota_near` is raised.
pub const QUOTA_NEAR_PERCENT: i64 = 80;

wire! {
    /// One that is not set is left out.
    #[derive(Copy, Default)]
    pub struct Limits {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub endpoints: Option<i64>,
        /// Over all of its endpoints and all processes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub deliveries_per_second: Option<Number>,
        /// By UTC month, tests aside.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub deliveries_per_month: Option<i64>,
        /// In place of `HOOKPOST_RETENTION`, for its existing events too.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub retention_seconds: Option<i64>,
    }

    /// Limits that are left out stay as they are, and null removes one.
    #[derive(Copy, Default)]
    #[serde(deny_unknown_fields)]
    pub struct LimitsChange {
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<i64>, minimum = 0, maximum = 1000))]
        pub endpoints: Option<Option<i64>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Number>))]
        pub deliveries_per_second: Option<Option<Number>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<i64>, minimum = 0))]
        pub deliveries_per_month: Option<Option<i64>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<i64>, minimum = 1))]
        pub retention_seconds: Option<Option<i64>>,
    }
}

impl Limits {
    pub fn changed_by(self, change: LimitsChange) -> Result<Self> {
        let changed = Self {
            endpoints: change.endpoints.unwrap_or(self.endpoints),
            deliveries_per_second: change
                .deliveries_per_second
                .unwrap_or(self.deliveries_per_second),
            deliveries_per_month: change
                .deliveries_per_month
                .unwrap_or(self.deliveries_per_month),
            retention_seconds: change.retention_seconds.unwrap_or(self.retention_seconds),
        };
        changed
            .check()
            .map_err(|problem| problem.within("limits"))?;
        Ok(changed)
    }

    fn check(self) -> Result<()> {
        if let Some(Number(rate)) = self.deliveries_per_second {
            text::within("deliveries_per_second", rate, limits::RATE)?;
        }
        for (field, count, range) in [
            ("endpoints", self.endpoints, 0..=limits::ENDPOINTS),
            (
                "deliveries_per_month",
                self.deliveries_per_month,
                limits::MONTHLY_DELIVERIES,
            ),
            (
                "retention_seconds",
                self.retention_seconds,
                limits::RETENTION_SECONDS,
            ),
        ] {
            count
                .map(|count| text::within(field, count, range))
                .transpose()?;
        }
        Ok(())
    }

    pub fn retention_or(self, of_instance: Duration) -> Duration {
        self.retention_seconds.map_or(of_instance, |seconds| {
            Duration::from_secs(seconds.unsigned_abs())
        })
    }

    /// 100 once the month's limit is reached, [`QUOTA_NEAR_PERCENT`] once it is near, and otherwise 0.
    pub fn quota_stage(self, used: i64) -> i64 {
        let has_passed = |percent: &i64| {
            self.deliveries_per_month
                .is_some_and(|most| used * 100 >= most * percent)
        };
        [100, QUOTA_NEAR_PERCENT]
            .into_iter()
            .find(has_passed)
            .unwrap_or(0)
    }
}

/// The change that makes any limits these.
impl From<Limits> for LimitsChange {
    fn from(limits: Limits) -> Self {
        Self {
            endpoints: Some(limits.endpoints),
            deliveries_per_second: Some(limits.deliveries_per_second),
            deliveries_per_month: Some(limits.deliveries_per_month),
            retention_seconds: Some(limits.retention_seconds),
        }
    }
}
