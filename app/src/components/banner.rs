//! What concerns every screen: Hookpost cannot send, or the session has ended.

use hookpost_model::{Code, Problem};

use crate::prelude::*;

pub fn banner(console: Console) -> AnyView {
    let fault = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_egress_fault(console.scope())
    });
    fault.view_or(cannot_send, signed_out)
}

fn cannot_send(explanation: Memo<Option<String>>) -> AnyView {
    let notice = move || {
        let explanation = explanation.get()?;
        Some(view! {
            <div role="alert">
                <Callout tone=Tone::Bad>
                    <p class="font-semibold">"Deliveries are delayed."</p>
                    <p class="text-ink">
                        {explanation}" Nothing is lost, and no endpoint is blamed."
                    </p>
                </Callout>
            </div>
        })
    };
    notice.into_any()
}

fn signed_out(problem: Problem) -> AnyView {
    sign_in_link(&problem)
        .map(|link| {
            view! {
                <Callout tone=Tone::Warn>
                    <p>
                        <b>"You are signed out."</b>
                        {link}
                    </p>
                </Callout>
            }
        })
        .into_any()
}

/// For a user whose session has ended. A portal visitor needs a new link from the product instead.
pub(super) fn sign_in_link(problem: &Problem) -> Option<AnyView> {
    let is_user = !use_context::<Console>()?.scope().is_portal();
    (is_user && problem.code == Code::Unauthenticated).then(|| {
        view! {
            " "
            <a class="link" href="/sign-in" target="_blank">
                "Open the sign-in page"
            </a>
            " in a new tab, then try again here."
        }
        .into_any()
    })
}
