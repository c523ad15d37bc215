use hookpost_model::{Code, Problem};

use crate::prelude::*;

#[component]
pub fn NotFoundPage() -> impl IntoView {
    let Failure(problem) = Problem::new(Code::NotFound, "There is no page at this address.").into();
    view! {
        <StandalonePage title="Not found">
            <p>{problem.detail}</p>
            <a class="button" rel="external" href="/">
                "Go to the console"
            </a>
        </StandalonePage>
    }
}
