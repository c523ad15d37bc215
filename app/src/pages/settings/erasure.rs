use hookpost_model::{Erased, Erasure, Problem};

use crate::prelude::*;

#[component]
pub fn Erasing() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let last = RwSignal::new(None);
    let erase = async move |fields: Fields| {
        last.try_set(None);
        let all_applications = fields.is_checked("all_applications");
        let keep_pending = fields.is_checked("keep_pending");
        let erased = calls::erase(
            console.scope(),
            Erasure {
                subject: fields.text("subject"),
                all_applications,
                keep_pending,
            },
        )
        .await?;
        if erased.deleted == 0 && erased.spared == 0 {
            return Err(nothing_erased(all_applications).into());
        }
        last.try_set(Some(erased));
        Ok(())
    };
    let actions = move || {
        view! {
            <Toggle flag=open class="danger">
                "Erase a subject"
            </Toggle>
        }
    };
    view! {
        <Section
            title="Erasure"
            lead="Deletes the events about one person or thing, with their deliveries and the responses to them."
            actions
        />
        <div role="status" class="empty:hidden">
            {move || last.get().map(report)}
        </div>
        <Dialog open title="Erase a subject">
            <Form action="Erase" class="danger" run=erase>
                <Field
                    name="subject"
                    label="Subject"
                    hint="Exactly as it was published. This cannot be undone, and does not reach backups."
                />
                <Checkbox name="all_applications" label="In every application" />
                <Checkbox
                    name="keep_pending"
                    label="Spare events that are still on their way"
                    hint="Such as the one that tells receivers of the deletion."
                />
            </Form>
        </Dialog>
    }
}

fn nothing_erased(all_applications: bool) -> Problem {
    let place = if all_applications {
        "any application"
    } else {
        "this application"
    };
    let detail = format!("Nothing was erased: no event in {place} has exactly this subject.");
    Problem::invalid("subject", detail)
}

fn report(Erased { deleted, spared }: Erased) -> impl IntoView {
    let erased = match deleted {
        0 => "Nothing was erased.".into(),
        _ => format!("Erased {}.", words::count(deleted, "event")),
    };
    let tone = if spared == 0 { Tone::Good } else { Tone::Warn };
    let remainder = (spared > 0).then(|| {
        format!(
            " Spared {} still on the way. Erase again once nothing is waiting.",
            words::count(spared, "event")
        )
    });
    view! {
        <Callout tone>
            <p>
                <b>{erased}</b>
                {remainder}
            </p>
        </Callout>
    }
}
