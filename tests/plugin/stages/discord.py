"""Discord's REST API and gateway: resumed sessions, nonces, `allowed_mentions`, 429 with `retry_after`."""

import json
import re
import time
from datetime import UTC, datetime

from tests.plugin.stages.base import ADMIN, PEOPLE, Said, WebStage

TOKEN = "only-for-tests"
_SERVER = 10**17
_ADMIN_ROLE = str(_SERVER + 1)
_CHANNELS = [str(_SERVER + 1000 + number) for number in range(30)]
_ME = {"id": str(_SERVER + 99), "username": "unsnarl", "discriminator": "0", "avatar": None, "bot": True}
_LINK = re.compile(r"(?<!\\)\[↗\]\(<([^>]+)>\)")
_MESSAGE_CONTENT = 1 << 15


def user(who):
    return _ME | {"id": str(_SERVER + 100 + PEOPLE.index(who)), "username": who, "bot": False}


def _person(snowflake):
    return PEOPLE[int(snowflake) - _SERVER - 100]


class DiscordStage(WebStage):
    can = frozenset({"reply", "edit", "delete", "link", "throttle", "block"})

    def __init__(self, folder):
        super().__init__(folder)
        self.env = {"UNSNARL_DISCORD_TOKEN": TOKEN}
        self._free = iter(_CHANNELS)
        self._dispatched = []
        self._nonces = set()

    def routes(self, web):
        def reply(body, status=200, **headers):
            # Discord names no charset, and discord.py relies on that.
            return web.Response(
                body=json.dumps(body).encode(),
                status=status,
                headers=headers,
                content_type="application/json",
            )

        async def rest(request):
            if request.headers.get("Authorization") != f"Bot {TOKEN}":
                return reply({"code": 0, "message": "401: Unauthorized"}, 401)
            body = await request.json() if request.can_read_body else {}
            status, answer = self._rest(request.match_info["path"].split("/"), body)
            return reply(answer, status, Via="1.1 google")

        async def gateway(request):
            socket = web.WebSocketResponse()
            await socket.prepare(request)
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
            async for frame in socket:
                await self._gateway(socket, frame.json())
            return socket

        return [web.route("*", "/api/{path:.*}", rest), web.get("/gateway", gateway)]

    def arguments(self):
        return ["bot", "discord", "--api-url", f"{self.url}/api"]

    def new_chat(self):
        return next(self._free)

    def dispatch(self, kind, data):
        self.loop.run(self._dispatch(kind, {"guild_id": str(_SERVER)} | data))

    def say(self, chat, who, text, reply_to=None, **fields):
        message = self._message(chat, user(who), text)
        if reply_to:
            message |= {"type": 19, "message_reference": {"message_id": reply_to, "channel_id": chat}}
        self.dispatch("MESSAGE_CREATE", message | fields)
        return message["id"]

    def say_privately(self, who, text):
        self.loop.run(self._dispatch("MESSAGE_CREATE", self._message(user(who)["id"], user(who), text)))

    def edit(self, chat, who, message_id, text):
        self.dispatch("MESSAGE_UPDATE", self._message(chat, user(who), text) | {"id": message_id})

    def delete(self, chat, who, message_id):
        self.dispatch("MESSAGE_DELETE", {"id": message_id, "channel_id": chat})

    def interrupt(self):
        self.loop.run(self.sockets.pop().close(code=4000))

    def link(self, chat, message_id):
        return f"https://discord.com/channels/{_SERVER}/{chat}/{message_id}"

    def _message(self, chat, author, text):
        snowflake = (int(time.time() * 1000) - 1_420_070_400_000 << 22) + next(self.numbers)
        return {
            "id": str(snowflake),
            "channel_id": chat,
            "author": author,
            "content": text,
            "type": 0,
            "timestamp": datetime.now(UTC).isoformat(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "mention_everyone": False,
            "mentions": [],
            "mention_roles": [],
            "attachments": [],
            "embeds": [],
        }

    async def _dispatch(self, kind, data):
        self._dispatched.append({"op": 0, "t": kind, "s": len(self._dispatched) + 1, "d": data})
        for socket in self.sockets:
            if not socket.closed:
                await socket.send_json(self._dispatched[-1])

    async def _gateway(self, socket, frame):
        if frame["op"] == 1:
            await socket.send_json({"op": 11})
        elif frame["op"] == 2:
            assert frame["d"]["intents"] & _MESSAGE_CONTENT
            self.sockets[:] = [socket]
            role = {"name": "role", "permissions": "0", "position": 0, "colors": {"primary_color": 0}}
            server = {
                "id": str(_SERVER),
                "name": "server",
                "roles": [
                    role | {"id": str(_SERVER)},
                    role | {"id": _ADMIN_ROLE, "permissions": str(1 << 5)},
                ],
                "channels": [{"id": one, "type": 0, "name": "room", "position": 0} for one in _CHANNELS],
            }
            session = {"session_id": "s", "resume_gateway_url": self._gateway_url}
            await self._dispatch("READY", {"v": 10, "user": _ME, "guilds": [server], **session})
        elif frame["op"] == 6:
            seen = frame["d"]["seq"]
            while seen < len(self._dispatched):
                await socket.send_json(self._dispatched[seen])
                seen += 1
            self.sockets[:] = [socket]
            await self._dispatch("RESUMED", {})

    @property
    def _gateway_url(self):
        return self.url.replace("http", "ws") + "/gateway"

    def _rest(self, path, body):
        match path:
            case ["users", "@me"]:
                return 200, _ME
            case ["oauth2", "applications", "@me"]:
                app = {"id": _ME["id"], "name": "unsnarl", "description": "", "icon": None, "verify_key": ""}
                return 200, app | {"bot_public": False, "bot_require_code_grant": False, "owner": user(ADMIN)}
            case ["gateway", "bot"]:
                return 200, {"url": self._gateway_url, "shards": 1, "session_start_limit": {}}
            case ["users", "@me", "channels"]:
                person = user(_person(body["recipient_id"]))
                return 200, {"id": person["id"], "type": 1, "recipients": [person]}
            case ["guilds", _, "members", member]:
                roles = [_ADMIN_ROLE] if _person(member) == ADMIN else []
                return 200, {"user": user(_person(member)), "roles": roles, "flags": 0, "joined_at": None}
            case ["channels", channel, "messages"]:
                return self._post(channel, body)
        return 404, {"code": 0, "message": "404: Not Found"}

    def _post(self, channel, body):
        if pause := self.throttled():
            return 429, {"message": "You are being rate limited.", "retry_after": pause, "global": False}
        to = channel if channel in _CHANNELS else _person(channel)
        if to in self.blocked:
            return 403, {"code": 50007, "message": "Cannot send messages to this user"}
        if len(body["content"]) > 2000 or len(body["nonce"]) > 25:
            return 400, {"code": 50035, "message": "Invalid Form Body"}
        if body["nonce"] not in self._nonces:
            self._nonces.add(body["nonce"])
            markdown = _LINK.sub("", body["content"])
            formatted = re.search(r"[*_~|`<\[]|^[#>-]+ ", re.sub(r"\\.", "", markdown), re.MULTILINE)
            pings = body.get("allowed_mentions", {}).get("parse") != []
            links = tuple(_LINK.findall(body["content"]))
            self.heard[to].append(Said(re.sub(r"\\(\W|_)", r"\1", markdown), links, pings, bool(formatted)))
        return 200, self._message(channel, _ME, body["content"])
