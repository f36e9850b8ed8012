from playwright.sync_api import expect

from . import orders


def test_only_a_tenants_token_signs_in_and_it_lasts_until_signing_out(signed_out, server, client):
    console = signed_out
    console.sign_in("no-such-token")
    expect(console.alert).to_contain_text("does not know this token")
    console.sign_in(server.operator.token)
    expect(console.alert).to_contain_text("This is an operator's token")
    console.sign_in(client.with_role("push").token)
    expect(console.alert).to_contain_text("This token has the role push, which cannot read")
    assert console.page.evaluate("sessionStorage.length") == 0

    console.sign_in(client.token)
    console.go("Workloads")
    console.page.reload()
    expect(console.heading).to_have_text("Workloads")
    expect(console.page.get_by_role("banner")).to_contain_text(client.tenant)
    console.button("Sign out").click()
    expect(console.heading).to_have_text("Sign in")
    assert console.page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]") == [0, 0, ""]


def test_a_reader_can_look_but_not_act_until_the_token_is_revoked(signed_out, client):
    console = signed_out
    orders.create_tables(client)
    client.put_workload("stock", orders.SQL_TASK)
    reader = client.post("tokens", {"role": "read"}, status=201)
    console.sign_in(reader["token"])

    assert console.rows("SELECT count(*) FROM shop.orders") == [("2",)]
    console.go("Tokens")
    expect(console.page.get_by_text("Only an admin manages tokens")).to_be_visible()
    console.go("Secrets")
    expect(console.button("New secret")).to_be_disabled()
    console.go("Components")
    expect(console.button("Upload component")).to_be_disabled()
    console.go("Workloads")
    expect(console.button("New workload")).to_be_disabled()
    console.open_workload("stock")
    for action in ("Start", "Dry run", "Pause", "Edit", "Delete", "Reset"):
        expect(console.button(action)).to_be_disabled()

    client.delete(f"tokens/{reader['id']}")
    expect(console.alert).to_contain_text("does not know this token")
    expect(console.heading).to_have_text("Sign in")
