"""Anvil, a made-up forge. test_new_forge.py adds this folder to a copy of the package."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[ReviewShape(rf"/(?P<repository>{SEGMENT})/proposal/P(?P<number>\d+)", sign="P")],
    connector=Connector(
        forge=f"{__name__}.forge:Anvil",
        url_setting="ANVIL_URL",
        credentials={"token": Setting("ANVIL_TOKEN")},
        ssh_port="2299",
    ),
    own_anchor=r"(#say\d+)",
    bots="bellows",
)
