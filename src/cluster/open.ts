import { Client, type ClientSetting } from "./api/client.ts";
import { Credentials } from "./auth/credentials.ts";
import { endpointOf } from "./config/server.ts";
import { chooseProfile } from "./config/profile.ts";

/** Reads the configuration, and makes a client for the server that it names. */
export async function openClient(given: Omit<ClientSetting, "endpoint">): Promise<Client> {
  const { args, machine, secrets } = given;
  const profile = await chooseProfile(args, machine);
  const setting = { ...given, endpoint: endpointOf(profile, args, machine.env, secrets) };
  return new Client(new Credentials(profile, setting), setting, profile.context);
}
