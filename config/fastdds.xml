<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with room for clouds and images: its default shared-memory segment is 512 KiB, and larger
     best-effort samples get lost. The sender's segment is the one that counts, so give drivers this file too. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="gpu_perception" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <!-- Nodes that start together miss each other's first announcements, and the next is 3 s away. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>50</count>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
