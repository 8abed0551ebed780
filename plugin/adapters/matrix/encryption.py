"""The keys of the bot's device. nio encrypts and decrypts; this sets it up and cross-signs the device."""

import logging
import secrets
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import nio
from Crypto.Signature import eddsa

from unsnarl.plugin.adapters.errors import RefusedError
from unsnarl.plugin.adapters.matrix.calls import call, post

log = logging.getLogger(__name__)

_NEW_LOGIN = "log in again for a token that no other client has used"


async def start_encryption(client: nio.AsyncClient, device: str | None, folder: Path) -> None:
    """Open or create the device's keys. `client.olm` stays None where the token cannot have any."""
    if not device or not client.config.encryption_enabled:
        cause = _NEW_LOGIN if not device else "install the matrix extra again"
        log.warning("cannot read encrypted rooms; %s", cause)
        return
    user = client.user_id
    published = await post(client, "keys/query", {"device_keys": {user: [device]}})
    own = published.get("device_keys", {}).get(user, {}).get(device)
    folder.mkdir(mode=0o700, exist_ok=True)
    client.store_path, client.device_id = str(folder), device
    client.load_store()
    if own and own["keys"].get(f"ed25519:{device}") != client.olm.account.identity_keys["ed25519"]:
        # Publishing ours would lock the client that owns the device out of its rooms.
        client.olm = None
        log.warning(
            "cannot read encrypted rooms, as this device's keys are not in %s; %s", folder, _NEW_LOGIN
        )
        return
    await exchange_keys(client)
    try:
        await _cross_sign(client, folder / "cross-signing.seed")
    except RefusedError as error:
        log.warning(
            "could not cross-sign the bot's device (%s), so some clients may withhold their keys", error
        )


async def exchange_keys(client: nio.AsyncClient) -> None:
    """Do what a sync has left to do: publish one-time keys, learn of devices, mend broken sessions."""
    if client.olm is None:
        return
    with suppress(RefusedError):
        if client.should_upload_keys:
            await call(client.keys_upload())
    with suppress(RefusedError):
        if client.should_query_keys:
            await call(client.keys_query())
        if client.should_claim_keys:
            await call(client.keys_claim(client.get_users_for_key_claiming()))
        await call(client.send_to_device_messages())


class _SigningKey:
    """One of an account's cross-signing keys."""

    def __init__(self, seed: bytes, user: str) -> None:
        self._key = eddsa.import_private_key(seed)
        self._user = user
        self._public = _base64(self._key.public_key().export_key(format="raw"))
        self.id = f"ed25519:{self._public}"

    def described(self, usage: str) -> dict[str, Any]:
        return {"user_id": self._user, "usage": [usage], "keys": {self.id: self._public}}

    def sign(self, content: dict[str, Any]) -> dict[str, Any]:
        bare = {key: value for key, value in content.items() if key not in ("signatures", "unsigned")}
        signature = eddsa.new(self._key, "rfc8032").sign(nio.Api.to_canonical_json(bare).encode())
        return bare | {"signatures": {self._user: {self.id: _base64(signature)}}}


async def _cross_sign(client: nio.AsyncClient, seed_file: Path) -> None:
    """Clients may refuse keys to a device that its account has not signed. nio cannot sign one."""
    user, device = client.user_id, client.device_id
    if not seed_file.exists():
        seed_file.touch(0o600)
        seed_file.write_bytes(secrets.token_bytes(96))
    seed = seed_file.read_bytes()
    master, for_devices, for_users = (_SigningKey(seed[start : start + 32], user) for start in (0, 32, 64))
    published = await post(client, "keys/query", {"device_keys": {user: [device]}})
    if (current := published.get("master_keys", {}).get(user)) is None:
        keys = {
            "master_key": master.described("master"),
            "self_signing_key": master.sign(for_devices.described("self_signing")),
            "user_signing_key": master.sign(for_users.described("user_signing")),
        }
        await post(client, "keys/device_signing/upload", keys)
    if (own := published.get("device_keys", {}).get(user, {}).get(device)) is None:
        raise RefusedError("the homeserver does not list it")
    if len(own["signatures"].get(user, ())) > 1:
        return
    if current and master.id not in current["keys"]:
        raise RefusedError("another client holds the account's signing keys")
    if (await post(client, "keys/signatures/upload", {user: {device: for_devices.sign(own)}})).get(
        "failures"
    ):
        raise RefusedError("the homeserver rejected the signature")


def _base64(data: bytes) -> str:
    return b64encode(data).decode().rstrip("=")
