//! A user's own password and second factor.

mod password;
mod second_factor;

use self::second_factor::{Enrol, RecoveryCodes, SecondFactor};
use crate::{calls::Account, prelude::*};

#[component]
pub fn AccountPage() -> impl IntoView {
    let account = Remote::new(Refresh::AfterChanges, |_| {
        calls::read_account(Scope::Instance)
    });
    account.view(|account: Memo<Account>| {
        let Account {
            email,
            has_password,
            ..
        } = account.get_untracked();
        let sections = match has_password {
            true => view! {
                <SecondFactor account />
                <password::Password />
            }
            .into_any(),
            false => view! {
                <Section
                    title="Single sign-on"
                    lead="Your identity provider looks after your password and your second factor."
                />
            }
            .into_any(),
        };
        view! {
            <PageHeader title="Your account" lead=email />
            {sections}
        }
        .into_any()
    })
}

/// All that a user sees of whom a second factor is demanded, until they have one.
#[component]
pub fn EnrolmentPage() -> impl IntoView {
    let account = Remote::new(Refresh::Never, |_| calls::read_account(Scope::Instance));
    let codes = RwSignal::new(None);
    let content = move |account: Memo<Account>| {
        if account.with_untracked(|account| {
            account.recovery_codes_left.is_some() || !account.is_second_factor_demanded
        }) {
            return view! { <Leave to="/" /> }.into_any();
        }
        let sign_out = async || {
            calls::sign_out(Scope::Instance)
                .await
                .map(|()| browser::load("/sign-in"))
        };
        let step = move || match codes.get() {
            Some(shown) => {
                view! { <RecoveryCodes codes=shown done=|| browser::load("/") /> }.into_any()
            }
            None => view! {
                <p class="text-muted">
                    "An owner has asked everyone for one. You need an authenticator app."
                </p>
                <Enrol codes />
                <div>
                    <Button class="small" run=sign_out>
                        "Sign out"
                    </Button>
                </div>
            }
            .into_any(),
        };
        step.into_any()
    };
    view! { <StandalonePage title="Add a second factor">{account.view(content)}</StandalonePage> }
}
