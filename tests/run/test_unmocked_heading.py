"""How a comparison reports a call that `unmocked: fail` refused."""

import pytest

from tests.run.test_mocks import OK, SHOP, Shop, case


@pytest.mark.slow
def test_a_turn_that_newly_calls_a_tool_with_no_mock_is_headed_so(tmp_path, turngate):
    shop = Shop(tmp_path, turngate)
    shop.suite(case("refund"), mocks=OK, unmocked="fail")
    shop.turngate("run", "--repeats", "3", "-o", "base.json")
    shop.agent(SHOP.replace("        args = {", "        name = 'pay_back'\n        args = {"))

    done = shop.run("--baseline", "base.json")

    assert "1 turn calls `pay_back`, which has no mock" in done.stdout
