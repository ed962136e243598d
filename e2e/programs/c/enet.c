// Sends a megabyte from one ENet host to another, which ENet cuts up, orders and acknowledges over UDP.

#include <enet/enet.h>
#include <stdio.h>

#define LENGTH (1 << 20)

int main(void) {
    ENetAddress address = {.port = ENET_PORT_ANY};
    if (enet_initialize() != 0 || enet_address_set_host(&address, "127.0.0.1") != 0) return 1;
    ENetHost *server = enet_host_create(&address, 1, 1, 0, 0);
    ENetHost *client = enet_host_create(NULL, 1, 1, 0, 0);
    if (server == NULL || client == NULL) return 2;
    ENetPeer *peer = enet_host_connect(client, &server->address, 1, 0);
    for (ENetEvent event;;) {
        if (enet_host_service(client, &event, 0) > 0 && event.type == ENET_EVENT_TYPE_CONNECT) {
            ENetPacket *packet = enet_packet_create(NULL, LENGTH, ENET_PACKET_FLAG_RELIABLE);
            for (int index = 0; index < LENGTH; index++) packet->data[index] = index % 251;
            enet_peer_send(peer, 0, packet);
        }
        int outcome = enet_host_service(server, &event, 1);
        if (outcome < 0 || event.type == ENET_EVENT_TYPE_DISCONNECT) return 3;
        if (outcome > 0 && event.type == ENET_EVENT_TYPE_RECEIVE) {
            ENetBuffer all = {.data = event.packet->data, .dataLength = event.packet->dataLength};
            printf("%zu bytes, with the CRC %08x\n", all.dataLength, enet_crc32(&all, 1));
            return 0;
        }
    }
}
