use hookpost_model::{Code, Problem};

use crate::{look::Look, prelude::*};

#[component]
pub fn NotFoundPage() -> impl IntoView {
    let Failure(problem) = Problem::new(Code::NotFound, "There is no page at this address.").into();
    view! {
        <StandalonePage title="Not found">
            <p>{problem.detail}</p>
            {(!Look::get().is_branded())
                .then(|| {
                    view! {
                        <a class="button" rel="external" href="/">
                            "Go to the console"
                        </a>
                    }
                })}
        </StandalonePage>
    }
}
