use hookpost_model::{Application, Permission};

use crate::prelude::*;

#[component]
pub fn ApplicationsPage() -> impl IntoView {
    let console = Console::get();
    let search = query_parameter("search");
    let cursor = query_parameter("cursor");
    let found = Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_applications(console.scope(), search.get(), cursor.get())
    });
    let find = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let text = fields_of(&event).and_then(|fields| fields.optional("search"));
        console.go_to(
            Query::default()
                .with("search", text)
                .after("settings/applications"),
        );
    };
    found.view(move |found| {
        let actions = move || {
            view! {
                <form on:submit=find>
                    <input
                        type="search"
                        name="search"
                        class="input"
                        aria-label="Search applications"
                        placeholder="Name, client id or id"
                        value=search.get_untracked()
                    />
                </form>
                {console.may(Permission::Administer).then(|| view! { <Creation /> })}
            }
        };
        let rows = move || match found.get().data {
            none if none.is_empty() => view! {
                <EmptyState
                    icon=icons::LuSearch
                    title="No match"
                    text="No application has this in its name or client id."
                />
            }
            .into_any(),
            apps => view! {
                <Table headings=&[
                    "Name",
                    "Client id",
                    "Network",
                    "Created",
                ]>{apps.into_iter().map(row).collect_view()}</Table>
            }
            .into_any(),
        };
        view! {
            <Section
                title="Applications"
                lead="One for each of your customers. Each owns its endpoints and events."
                flush=true
                actions
            >
                {rows}
                <Pager next=Signal::derive(move || found.get().next_cursor) />
            </Section>
        }
        .into_any()
    })
}

fn row(app: Application) -> impl IntoView {
    view! {
        <tr>
            <td class="elastic">
                <a
                    class="link"
                    rel="external"
                    href=Scope::App(app.id.to_string()).href("endpoints")
                >
                    <bdi>{app.name}</bdi>
                </a>
            </td>
            <td class="elastic">
                <Id text=app.client_id />
            </td>
            <td class="snug">{if app.trusted { "Trusted" } else { "Public only" }}</td>
            <td class="snug text-muted">
                <Time at=app.created_at />
            </td>
        </tr>
    }
}

#[component]
fn Creation() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let create = async move |fields: Fields| {
        let id = calls::create_application(
            console.scope(),
            fields.text("name"),
            fields.optional("client_id"),
        )
        .await?;
        browser::load(&Scope::App(id.to_string()).href("endpoints"));
        Ok(())
    };
    view! {
        <Toggle flag=open class="primary" icon=icons::LuPlus>
            "Create application"
        </Toggle>
        <Dialog open title="Create application">
            <Form action="Create" run=create>
                <Field name="name" label="Name" placeholder="Acme" />
                <Field
                    name="client_id"
                    label="Client id"
                    placeholder="acme"
                    hint="Optional. Your own id for this customer. It is sent in every event, and cannot change."
                />
            </Form>
        </Dialog>
    }
}
