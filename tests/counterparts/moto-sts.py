"""Serves moto on loopback with one user and two roles, and has it check every signature."""

import json
import threading

import boto3
from moto import settings
from moto.server import ThreadedMotoServer
from moto.sts.responses import TokenResponse


def policy(**statement: object) -> str:
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", **statement}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def check_unless_web_identity(request: TokenResponse, resource: str) -> None:
    """AWS takes this one request unsigned, while moto fails on it."""
    if request.querystring["Action"] != ["AssumeRoleWithWebIdentity"]:
        check(request, resource)


check = TokenResponse._authenticate_and_authorize_normal_action
TokenResponse._authenticate_and_authorize_normal_action = check_unless_web_identity

server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
server.start()
url = "http://%s:%d" % server.get_host_and_port()
iam = boto3.client(
    "iam", "us-east-1", endpoint_url=url, aws_access_key_id="set-up", aws_secret_access_key="set-up"
)

may_assume = {"PolicyName": "assume", "PolicyDocument": policy(Resource="*")}
iam.create_user(UserName="caller")
iam.put_user_policy(UserName="caller", **may_assume)
key = iam.create_access_key(UserName="caller")["AccessKey"]

anyone = {"Principal": {"AWS": "*"}}
with_id = {"Condition": {"StringEquals": {"sts:ExternalId": "hunter2:/+="}}}
iam.create_role(RoleName="guarded", AssumeRolePolicyDocument=policy(**anyone, **with_id))
iam.create_role(RoleName="open", AssumeRolePolicyDocument=policy(**anyone))
iam.put_role_policy(RoleName="open", **may_assume)

settings.INITIAL_NO_AUTH_ACTION_COUNT = 0
login = "{AccessKeyId}:{SecretAccessKey}".format(**key)
print(f"GRACCHUS_MOTO={url}\nGRACCHUS_MOTO_KEY={login}", flush=True)
threading.Event().wait()
