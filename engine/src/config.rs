use hookpost_model::Overrides;
use std::{path::PathBuf, time::Duration};

use hookpost_model::{DAY, Secret, WaysIn};

use crate::{
    clock::Clock, db::Database, egress::EgressConfig, mailer::Mailer, traces::Traces,
    vault::MasterKey,
};

pub struct Config {
    pub data_dir: PathBuf,
    pub database: Database,
    /// If false, a store that an earlier release left is refused.
    pub may_upgrade: bool,
    /// Without one, a SQLite store keeps its key in the data folder.
    pub master_key: Option<MasterKey>,
    pub previous_master_key: Option<MasterKey>,
    /// An admin key that is in no table.
    pub admin_key: Option<Secret>,
    pub ways_in: WaysIn,
    /// The fields of the instance's policy that a file sets, and that nobody can change meanwhile.
    pub policy_file: Overrides,
    /// Where links point: a scheme, a host and perhaps a port.
    pub public_url: String,
    /// The origins whose pages may frame the portal.
    pub portal_origins: Vec<String>,
    /// The publisher's PostgreSQL database, if it has an outbox.
    pub outbox: Option<Database>,
    pub retention: Duration,
    pub egress: EgressConfig,
    /// The types of destination that may be chosen. None: all.
    pub destinations: Option<Vec<String>>,
    /// Without one, no destination can name a role.
    pub aws: Option<AwsAccount>,
    pub mailer: Option<Mailer>,
    pub traces: Traces,
    /// If false, nothing is sent and nothing expires.
    pub deliver: bool,
    /// The ceiling on open requests, over all applications.
    pub max_in_flight: usize,
    pub clock: Clock,
}

/// Who assumes customers' roles. The operator gives it for this purpose: the machine's own identity is never used.
pub struct AwsAccount {
    /// What customers' trust policies name.
    pub principal_arn: String,
    pub proof: AwsProof,
    /// In place of the one in each destination's region.
    pub sts_url: Option<url::Url>,
}

pub enum AwsProof {
    Keys {
        id: String,
        secret: Secret,
    },
    /// The principal is a role that this token may assume. The file is read each time, since its token is renewed.
    WebIdentity(PathBuf),
}

impl Config {
    /// Where the links in mail point. None if no mail is sent.
    pub(crate) fn url_for_mail(&self) -> Option<&str> {
        self.mailer.is_some().then_some(&self.public_url)
    }
    /// The defaults, with SQLite in `data_dir`.
    pub fn new(data_dir: PathBuf) -> Self {
        Self {
            database: Database::Sqlite(data_dir.join("hookpost.db")),
            data_dir,
            may_upgrade: false,
            policy_file: Overrides::default(),
            master_key: None,
            previous_master_key: None,
            admin_key: None,
            ways_in: WaysIn::Password,
            public_url: "http://127.0.0.1:3000".into(),
            portal_origins: Vec::new(),
            outbox: None,
            retention: 30 * DAY,
            egress: EgressConfig::default(),
            destinations: None,
            aws: None,
            mailer: None,
            traces: Traces::default(),
            deliver: true,
            max_in_flight: 8192,
            clock: Clock::default(),
        }
    }
}
